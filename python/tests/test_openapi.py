"""Holds the package's routes and types to the OpenAPI document that the scheduler serves."""

from __future__ import annotations

import json
import re
from types import NoneType, UnionType
from typing import Any, Literal, TypedDict, Union, get_args, get_origin, get_type_hints, is_typeddict

import pytest

from slotwise import Change, Client, Run, RunSet, Status, Task, TaskSummary
from slotwise._api import ROUTES, Route
from slotwise._spec import spec_of
from slotwise._transport import Request

JSON_TYPES = {str: "string", int: "number", float: "number", bool: "boolean", NoneType: "null"}


class Info(TypedDict):
    hostProcesses: bool


class Submission(TypedDict):
    id: str


class Earlier(TypedDict):
    spec: dict[str, Any]


class Page(TypedDict):
    cursor: str | None


class Ranked(TypedDict):
    id: str
    status: Status
    pruned: bool
    step: float | None
    params: dict[str, str]
    results: dict[str, float | str | bool]


class Ranking(Page):
    best: str | None
    runs: list[Ranked]


class Series(TypedDict):
    id: str
    name: str
    points: list[list[Any]]


class SeriesPage(Page):
    series: list[Series]


class TaskPage(Page):
    tasks: list[TaskSummary]


class LogPage(TypedDict):
    text: str
    lines: int
    attempt: int | None
    cursor: str
    earlier: str | None
    more: bool
    complete: bool


# What the package returns of each answer, or reads in it.
ANSWERS = {
    "getInfo": Info,
    "submitRun": Submission,
    "getRun": Run | RunSet,
    "getRunSpec": Earlier,
    "cancelRun": Change,
    "getChange": Change,
    "getLogs": LogPage,
    "getResults": Ranking,
    "getSeries": SeriesPage,
    "addTask": Task,
    "listTasks": TaskPage,
    "getTask": Task,
}


@pytest.fixture
def document(client: Client) -> Any:
    return json.loads(client._api.transport.send(Request("GET", "/v1/openapi.json", {}, None), 40).body)


def check_route(document: Any, name: str, route: Route) -> None:
    operation = document["paths"].get(route.path, {}).get(route.method.lower(), {})
    assert operation.get("operationId") == name
    query = {each["name"]: each["required"] for each in operation["parameters"] if each["in"] == "query"}
    assert {each for each in query if query[each]} <= set(route.query) <= set(query)
    assert route.keyed == any(each["name"] == "Idempotency-Key" for each in operation["parameters"])
    assert route.keyed or route.method == "GET", "the package sends any request again"
    answer = operation["responses"]["200"]["content"]["application/json"]["schema"]
    assert fits(document, answer, ANSWERS[name]), f"the answer of {name} is no {ANSWERS[name]}"


def fits(document: Any, schema: Any, hint: Any) -> bool:
    """Whether all that the schema allows is of this type. An object may have more fields."""
    if hint is Any:
        return True
    if "$ref" in schema:
        return fits(document, document["components"]["schemas"][schema["$ref"].split("/")[-1]], hint)
    if cases := schema.get("anyOf") or schema.get("oneOf"):
        return all(fits(document, case, hint) for case in cases)
    if isinstance(schema.get("type"), list):
        return all(fits(document, {**schema, "type": each}, hint) for each in schema["type"])
    origin, args = get_origin(hint), get_args(hint)
    if origin in (Union, UnionType):
        return any(fits(document, schema, each) for each in args)
    if origin is Literal:
        return set(schema.get("enum", [schema.get("const")])) == set(args)
    if origin is list:
        return schema["type"] == "array" and fits(document, schema.get("items") or {}, args[0])
    if origin is dict:
        return schema["type"] == "object" and fits(document, schema.get("additionalProperties", {}), args[1])
    if is_typeddict(hint):
        return all(
            name in schema.get("required", []) and fits(document, schema["properties"][name], field)
            for name, field in get_type_hints(hint).items()
        )
    return bool(JSON_TYPES[hint] == schema["type"].replace("integer", "number"))


@pytest.mark.parametrize("name", ROUTES)
def test_a_route_and_its_answer_are_as_documented(document: Any, name: str) -> None:
    check_route(document, name, ROUTES[name])


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("/v1/runs/{id}/cancel", "/v1/runs/{id}/stop"),
        ('"post"', '"put"'),
        ('"name": "fold"', '"name": "folded"'),
        ("Idempotency-Key", "Key"),
        ('"exitCode"', '"exit"'),
        ('"timed-out"', '"timed-out", "lost"'),
        ('"archived": {"type": "boolean"', '"archived": {"type": "string"'),
        ('"createdAt": {"type": "string"', '"createdAt": {"type": ["string", "null"]'),
    ],
)
def test_notices_a_drift(document: Any, old: str, new: str) -> None:
    drifted = json.loads(json.dumps(document).replace(old, new))
    with pytest.raises(AssertionError):
        for name, route in ROUTES.items():
            check_route(drifted, name, route)


def test_each_field_of_a_spec_has_a_name_in_snake_case(document: Any) -> None:
    schemas = document["components"]["schemas"]
    fields = {field for name in ("SpecInput", "StepInput", "PartyInput") for field in schemas[name]["properties"]}
    snake = {re.sub("[A-Z]", lambda found: f"_{found[0].lower()}", field): "0" * 64 for field in fields}
    assert set(spec_of(snake)) == fields
    assert not fields & {"key", "spec", "fromRun"}, "these are arguments of submit"
