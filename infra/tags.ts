import { type CfnResource, type IResolvable, Lazy, TagManager, TagType } from "aws-cdk-lib";
import { Construct } from "constructs";

/**
 * Keeps `Tags.of(…)` off a resource whose `Tags` are create-only in CloudFormation. A change would replace it, which
 * fails for one that has a name. `fixed` are the tags that it has instead.
 */
export function fixTags(resource: CfnResource & { tags: TagManager }, fixed: Record<string, string> = {}): void {
  const tags = Object.keys(fixed).length > 0 ? fixed : undefined;
  resource.tags.renderTags = () => tags;
}

/** Stands for the hosts, which are not in the template, so that `Tags.of(…)` reaches them. */
export class HostTags extends Construct {
  readonly cdkTagManager = new TagManager(TagType.MAP, "AWS::EC2::Instance");

  /** The app's tags, which are only known at synthesis, under these. */
  under(own: Record<string, string>): IResolvable {
    return Lazy.any({ produce: () => ({ ...this.cdkTagManager.tagValues(), ...own }) });
  }
}
