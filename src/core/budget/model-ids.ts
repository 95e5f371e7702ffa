// The many spellings of one model.

const NAME = String.raw`claude-[a-z]+-\d+(?:-\d\d?(?!\d))?`;

/** Such as `us.anthropic.claude-haiku-4-5-20251001-v1:0`, alone or at the end of an ARN. */
const BEDROCK = new RegExp(
  String.raw`^(?:arn:.*/)?(?:([a-z-]+)\.)?anthropic\.(${NAME})(?:-\d{8})?(?:-v\d+(?::\d+)?)?$`,
);
const VERTEX = new RegExp(String.raw`^(${NAME})@(?:\d{8}|default|latest)$`);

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

/** An id without what only a spelling changes: case, the dot in a version, and the order of a Claude name. */
export const spelled = (id: string): string =>
  id
    .toLowerCase()
    .replace(/(?<=\d)\.(?=\d)/g, '-')
    .replace(/claude-(\d(?:-\d)?)-([a-z]+)/, 'claude-$2-$1')
    .replace(/(claude-[a-z]+-\d+(?:-[1-9]\d?(?!\d))?)(?:-0)?(?:-latest)?/, '$1');

/** Without what a gateway or a cloud puts around the maker's id, as in `bedrock/us.anthropic.ID-v1:0`. */
export const unwrapped = (id: string): string =>
  id
    .slice(id.lastIndexOf('/') + 1)
    .replace(/^(?:[a-z-]+\.)?(?:anthropic|openai|google|xai)[.:]/, '')
    .replace(/(?:-v\d+(?::\d+)?)?(?:@(?:\d{8}|default|latest))?(?:\[1m\])?$/, '');

/** Without the date of a snapshot. Any other ending, such as `-pro`, makes another model. */
export const undated = (id: string): string =>
  id.replace(/-(?:20\d{6}|20\d\d-\d\d-\d\d|preview-\d\d-(?:20)?\d\d|00\d)$/, '');

/** For comparing two ids. It also drops endings such as `-2512`, which are too loose to look a price up by. */
export const bareName = (id: string): string =>
  undated(unwrapped(spelled(id))).replace(/-(?:\d{4}|latest)$/, '');

/** A name that only begins like a model's, such as `claude-sonnet-5-prod`, is somebody's name for a deployment. */
export const namesClaude = (id: string): boolean => new RegExp(`^${NAME}$`).test(bareName(id));
