import { expect, it } from "vitest";
import { type Template, templateBreaks } from "./template.ts";

const RELEASED: Template = {
  Resources: {
    State: {
      Type: "AWS::DynamoDB::Table",
      DeletionPolicy: "Retain",
      Properties: {
        BillingMode: "PAY_PER_REQUEST",
        KeySchema: [{ AttributeName: "pk", KeyType: "HASH" }],
        AttributeDefinitions: [{ AttributeName: "pk", AttributeType: "S" }],
      },
    },
    Letters: { Type: "AWS::SQS::Queue", Properties: { DelaySeconds: 0 } },
    JobRole: { Type: "AWS::IAM::Role", Properties: { Path: "/jobs/" } },
    ApiRole: { Type: "AWS::IAM::Role" },
    Handler: { Type: "AWS::Lambda::Function" },
  },
  Outputs: { JobArn: { Value: { "Fn::GetAtt": ["JobRole", "Arn"] } } },
};

it.each([
  ["PAY_PER_REQUEST", "PROVISIONED", []],
  ["Retain", "RetainExceptOnCreate", []],
  ["Handler", "Renamed", []],
  ["ApiRole", "Renamed", []],
  ['"Resources":{', '"Resources":{"New":{"Type":"AWS::S3::Bucket"},', []],
  ['"State"', '"Renamed"', ["State: this AWS::DynamoDB::Table is gone"]],
  ["::Table", "::GlobalTable", ["State: this AWS::DynamoDB::Table is gone"]],
  ["HASH", "RANGE", ["State: changing KeySchema replaces it"]],
  ['"S"', '"N"', ["State: changing AttributeDefinitions replaces it"]],
  ["Retain", "Delete", ["State: its DeletionPolicy is no longer Retain"]],
  ['"DelaySeconds":0', '"QueueName":"letters"', ["Letters: changing QueueName replaces it"]],
  ["/jobs/", "/", ["JobRole: changing Path replaces it"]],
  ["JobArn", "Renamed", ["output JobArn: is gone, or has another value"]],
])("knows what is lost when a template's %s becomes %s", (before, after, breaks) => {
  const today = JSON.parse(JSON.stringify(RELEASED).replace(before, after));
  expect(today).not.toEqual(RELEASED);
  expect(templateBreaks(RELEASED, today)).toEqual(breaks);
});
