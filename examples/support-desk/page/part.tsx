import type { UIMessage } from 'ai';
import type { SpendData, StopData, WaitingData } from 'loopfuse/http';

export type Message = UIMessage<
  unknown,
  { spend: SpendData; stop: StopData; waiting: WaitingData; attachment: { kind: string } },
  {
    list_orders: { input: object; output: unknown };
    ask_customer: { input: { question: string; choices: string[] }; output: unknown };
    refund: { input: { order: string; usd: number }; output: string };
  }
>;

interface Props {
  part: Message['parts'][number];
  /** A later message withdraws the calls that were waiting. */
  isLatest: boolean;
  busy: boolean;
  onAnswer(toolCallId: string, answer: string): void;
}

/** One part of a message. React escapes every string here, so what a model or a tool says stays text. */
export function Part({ part, isLatest, busy, onAnswer }: Props) {
  switch (part.type) {
    case 'text':
      return (
        part.text && <p className={part.providerMetadata?.loopfuse?.stop ? 'notice' : 'text'}>{part.text}</p>
      );
    case 'file':
      return <img src={part.url} alt={part.filename} />;
    case 'data-attachment':
      return <p className="quiet">Photo attached</p>;
    case 'tool-list_orders':
      return part.state === 'output-available' && <p className="quiet">Looked up your orders</p>;
    case 'tool-ask_customer':
      return (
        <fieldset disabled={busy}>
          <strong>{part.input?.question}</strong>
          {isLatest && part.state === 'input-available' ? (
            part.input.choices.map((choice) => (
              <button key={choice} onClick={() => onAnswer(part.toolCallId, choice)}>
                {choice}
              </button>
            ))
          ) : (
            <p>{part.state === 'output-available' ? String(part.output) : 'Not answered.'}</p>
          )}
        </fieldset>
      );
    case 'tool-refund':
      return (
        <fieldset>
          <strong>
            Refund of ${part.input?.usd} for order {part.input?.order}
          </strong>
          <p>
            {part.output ??
              part.errorText ??
              (part.state === 'output-denied' ? 'Declined by our staff.' : '…')}
          </p>
        </fieldset>
      );
  }
}
