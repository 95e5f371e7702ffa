// A GGUF that llama.cpp loads at once: one block of random weights, and a token for each byte. What it says is noise.
const [WIDTH, HIDDEN, ALIGNMENT] = [64, 128, 32];
const TYPE = { u32: 4, i32: 5, f32: 6, string: 8, array: 9 };
const TOKEN = { unknown: 2, control: 3, byte: 6 };

const u32 = (value) => Buffer.from(Uint32Array.of(value).buffer);
const u64 = (value) => Buffer.from(BigUint64Array.of(BigInt(value)).buffer);
const WRITE = {
  u32,
  i32: u32,
  f32: (value) => Buffer.from(Float32Array.of(value).buffer),
  string: (text) => Buffer.concat([u64(Buffer.byteLength(text)), Buffer.from(text)]),
};

const field = ([key, type, value]) => [
  WRITE.string(key),
  ...(Array.isArray(value)
    ? [u32(TYPE.array), u32(TYPE[type]), u64(value.length), ...value.map(WRITE[type])]
    : [u32(TYPE[type]), WRITE[type](value)]),
];

const bytes = Array.from({ length: 256 }, (_, n) => `<0x${n.toString(16).toUpperCase().padStart(2, '0')}>`);
const TOKENS = ['<unk>', '<s>', '</s>', ...bytes];

const FIELDS = [
  ['general.architecture', 'string', 'llama'],
  ['llama.context_length', 'u32', 32_768],
  ['llama.embedding_length', 'u32', WIDTH],
  ['llama.feed_forward_length', 'u32', HIDDEN],
  ['llama.block_count', 'u32', 1],
  ['llama.attention.head_count', 'u32', 1],
  ['llama.attention.layer_norm_rms_epsilon', 'f32', 1e-5],
  ['tokenizer.ggml.model', 'string', 'llama'],
  ['tokenizer.ggml.tokens', 'string', TOKENS],
  [
    'tokenizer.ggml.token_type',
    'i32',
    [TOKEN.unknown, TOKEN.control, TOKEN.control, ...bytes.map(() => TOKEN.byte)],
  ],
];

const SHAPES = {
  token_embd: [WIDTH, TOKENS.length],
  output_norm: [WIDTH],
  output: [WIDTH, TOKENS.length],
  'blk.0.attn_norm': [WIDTH],
  'blk.0.attn_q': [WIDTH, WIDTH],
  'blk.0.attn_k': [WIDTH, WIDTH],
  'blk.0.attn_v': [WIDTH, WIDTH],
  'blk.0.attn_output': [WIDTH, WIDTH],
  'blk.0.ffn_norm': [WIDTH],
  'blk.0.ffn_gate': [WIDTH, HIDDEN],
  'blk.0.ffn_up': [WIDTH, HIDDEN],
  'blk.0.ffn_down': [HIDDEN, WIDTH],
};

export function tinyModel() {
  let offset = 0;
  const tensors = Object.entries(SHAPES).map(([name, shape]) => {
    const weights = Float32Array.from(
      { length: shape[0] * (shape[1] ?? 1) },
      () => (Math.random() - 0.5) / 10,
    );
    // Its name, its shape, 0 for 32-bit floats, and where its weights start.
    const about = [WRITE.string(`${name}.weight`), u32(shape.length), ...shape.map(u64), u32(0), u64(offset)];
    offset += weights.byteLength;
    return { about, data: Buffer.from(weights.buffer) };
  });
  const head = Buffer.concat([
    Buffer.from('GGUF'),
    u32(3),
    u64(tensors.length),
    u64(FIELDS.length),
    ...FIELDS.flatMap(field),
    ...tensors.flatMap(({ about }) => about),
  ]);
  const padding = Buffer.alloc((ALIGNMENT - (head.length % ALIGNMENT)) % ALIGNMENT);
  return Buffer.concat([head, padding, ...tensors.map(({ data }) => data)]);
}
