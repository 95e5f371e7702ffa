/** Groups a turn's calls, in order. Only neighbours of one kind share a group, and a call of no kind is alone. */
export function batches<T>(calls: T[], most: number, kindOf: (call: T) => string | undefined): T[][] {
  const groups: T[][] = [];
  for (const call of calls) {
    const last = groups.at(-1);
    if (last && last.length < most && kindOf(call) && kindOf(call) === kindOf(last[0]!)) last.push(call);
    else groups.push([call]);
  }
  return groups;
}
