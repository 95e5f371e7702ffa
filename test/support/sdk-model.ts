// A language model of the AI SDK with no server behind it.
const usageOf = (tokens = 100) => ({
  inputTokens: { total: tokens, noCache: tokens },
  outputTokens: { total: 10 },
  raw: { prompt_tokens: tokens, completion_tokens: 10, total_tokens: tokens + 10 },
});

/** Each reply is text, or `{ thinking, call, id, input, refuses, tokens }`. */
export function sdkModel(replies, provider = 'local.chat') {
  const requests = [];
  function* partsOf(reply) {
    const { text, thinking, call, id = `call_${requests.length}`, input = {}, refuses } = reply;
    const providerMetadata = { [provider.split('.')[0]]: { signature: 'its own' } };
    for (const [kind, delta] of Object.entries({ reasoning: thinking, text })) {
      if (!delta) continue;
      yield { type: `${kind}-start`, id: kind };
      yield { type: `${kind}-delta`, id: kind, delta };
      yield { type: `${kind}-end`, id: kind, providerMetadata };
    }
    if (call)
      yield {
        type: 'tool-call',
        toolCallId: id,
        toolName: call,
        input: JSON.stringify(input),
        providerMetadata,
      };
    const unified = refuses ? 'content-filter' : call ? 'tool-calls' : 'stop';
    yield { type: 'finish', finishReason: { unified, raw: unified }, usage: usageOf(reply.tokens) };
  }
  return {
    specificationVersion: 'v3',
    provider,
    modelId: 'own',
    supportedUrls: {},
    requests,
    async doStream(request) {
      const reply = replies[requests.push(request) - 1];
      return { stream: ReadableStream.from(partsOf(typeof reply === 'string' ? { text: reply } : reply)) };
    },
  };
}
