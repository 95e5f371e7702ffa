// A summary may not mention a cut result's id, and without it the model could never read on.
import { latestRulebook, pagingRules } from '../rulebook';
import { oneLine } from '../text';
import { idsIn, READ_RESULT } from '../tools/paging';
import { MARK } from './authors';
import { blocksOf, callsOf, textOf, type Message } from './messages';

/** The latest stored results, each with the call that gave it. Those that an earlier summary listed are among them. */
export function listOfCopies(messages: Message[]): string | undefined {
  const { says, mostListed } = pagingRules(latestRulebook());
  const lines = new Map<string, string>();
  const calls = new Map<string, string>();
  const add = (id: string, line: string) => (lines.delete(id), lines.set(id, line));
  for (const { content } of messages) {
    const said = textOf(content);
    const earlier = said.startsWith(MARK) ? said.split(`${says.stillReadable}\n`).slice(1).at(-1) : '';
    for (const line of earlier?.split('\n') ?? []) for (const id of idsIn(line).slice(0, 1)) add(id, line);
    for (const { id, name, input } of callsOf(blocksOf(content))) {
      if (name !== READ_RESULT) calls.set(id, oneLine(`${name} ${JSON.stringify(input)}`, 120));
      // One that is being read must not drop off the list.
      else for (const read of idsIn(JSON.stringify(input))) if (lines.has(read)) add(read, lines.get(read)!);
    }
    for (const block of blocksOf(content)) {
      if (block.type !== 'tool_result' || !calls.has(block.tool_use_id)) continue;
      const text = textOf(block.content);
      for (const id of idsIn(text).filter((id) => text.includes(`${READ_RESULT} with {"id":"${id}"`)))
        add(id, `${JSON.stringify({ id })} ${calls.get(block.tool_use_id)}`);
    }
  }
  return lines.size > 0
    ? [says.stillReadable, ...[...lines.values()].slice(-mostListed)].join('\n')
    : undefined;
}
