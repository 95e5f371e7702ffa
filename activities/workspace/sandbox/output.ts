/** Keeps the start and the end of a stream, where a command says what it does and how that went. */
export class Output {
  bytes = 0;
  private readonly head: Buffer[] = [];
  private readonly tail: Buffer[] = [];
  private tailBytes = 0;
  private readonly half: number;

  constructor(keptBytes: number) {
    this.half = Math.ceil(keptBytes / 2);
  }

  get isCut(): boolean {
    return this.bytes > 2 * this.half;
  }

  add(chunk: Buffer): void {
    const room = Math.max(0, this.half - this.bytes);
    this.bytes += chunk.length;
    if (room > 0) this.head.push(chunk.subarray(0, room));
    if (room >= chunk.length) return;
    this.tail.push(chunk.subarray(room));
    this.tailBytes += chunk.length - room;
    while (this.tailBytes - this.tail[0]!.length >= this.half) this.tailBytes -= this.tail.shift()!.length;
  }

  text(): string {
    if (!this.isCut) return Buffer.concat([...this.head, ...this.tail]).toString();
    const [head, tail] = [Buffer.concat(this.head), Buffer.concat(this.tail).subarray(-this.half)];
    return `${head.toString()}\n[${this.bytes - 2 * this.half} bytes of output were not kept.]\n${tail.toString()}`;
  }
}
