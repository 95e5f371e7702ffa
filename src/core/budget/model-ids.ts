const NAME = String.raw`claude-[a-z]+-\d+(?:-\d\d?(?!\d))?`;

/** Such as `us.anthropic.claude-haiku-4-5-20251001-v1:0`, alone or at the end of an ARN. */
const BEDROCK = new RegExp(
  String.raw`^(?:arn:.*/)?(?:([a-z-]+)\.)?anthropic\.(${NAME})(?:-\d{8})?(?:-v\d+(?::\d+)?)?$`,
);
const VERTEX = new RegExp(String.raw`^(${NAME})@(?:\d{8}|default|latest)$`);
/** A name that only begins like a model's, such as `claude-sonnet-5-prod`, is somebody's name for a deployment. */
const ANYWHERE = new RegExp(String.raw`${NAME}(?=$|-\d{8}|-v\d|-latest|[@:[])`);

export interface CloudId {
  cloud: 'bedrock' | 'vertex';
  name: string;
  /** Undefined where the id does not say. */
  regional?: boolean;
}

export function cloudId(id: string): CloudId | undefined {
  const [, scope, name] = BEDROCK.exec(id) ?? [];
  if (name) return { cloud: 'bedrock', name, regional: scope !== 'global' };
  const [, onVertex] = VERTEX.exec(id) ?? [];
  return onVertex ? { cloud: 'vertex', name: onVertex } : undefined;
}

/** Whether the id says which model it is. An ARN or a deployment's name may not. */
export const namesModel = (id: string): boolean => ANYWHERE.test(id);

/** Whether two ids name one model, whatever date or cloud provider's prefix they carry. */
export function sameModel(a: string, b: string): boolean {
  const name = (id: string) => ANYWHERE.exec(id)?.[0] ?? id;
  return name(a) === name(b);
}
