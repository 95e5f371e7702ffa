// One message. React escapes every string here, so what a model or a tool says stays text.
import type { OutcomeData, StopData } from 'loopfuse/http';
import type { Message } from './api';

const UNSURE = 'We cannot tell yet whether this was paid. Write to help@shop.example, and we will check.';

const REFUNDS: Record<OutcomeData['outcome'], string> = {
  done: 'Refunded.',
  unknown: UNSURE,
  failed: UNSURE,
  repeated: 'This refund was sent for payment earlier in this chat, so it was not sent again.',
  denied: 'Declined by our staff. Nothing was paid.',
  expired: 'Our staff did not decide in time, so nothing was paid. Please ask again.',
  withdrawn: 'Withdrawn. Nothing was paid.',
  harmless: 'This order has been refunded already.',
  'not-run': 'This request was not paid. An order is refunded once, after delivery, and up to its price.',
};

/** What the header says of a reply that ended with no answer, and what the customer can do next. */
export function explain({ status, reason, pool }: StopData) {
  if (pool)
    return { heading: 'Daily limit reached', next: 'Come back tomorrow, or write to help@shop.example.' };
  if (reason === 'budget' || reason === 'tokens' || reason === 'context')
    return { heading: 'This chat is full', next: 'Start a new chat to go on.' };
  if (reason === 'interrupted') return { heading: 'Stopped', next: 'Try again, or write another message.' };
  if (status === 'failed') return { heading: 'Could not reply', next: 'Or write to help@shop.example.' };
  return { heading: 'Stopped', next: 'Ask in other words, or write to help@shop.example.' };
}

export const textOf = ({ parts }: Message) =>
  parts.map((part) => (part.type === 'text' ? part.text : '')).join('');

const outcomeOf = ({ parts }: Message, callId: string) =>
  parts.filter((part) => part.type === 'data-outcome').find(({ id }) => id === callId)?.data.outcome;

export const mayHavePaid = (message: Message) =>
  message.parts.some(
    (part) =>
      part.type === 'tool-refund' &&
      ['done', 'unknown', 'failed', undefined].includes(outcomeOf(message, part.toolCallId)),
  );

interface Props {
  message: Message;
  /** A later message withdraws the calls that were waiting. */
  isLatest: boolean;
  waitsForStaff: boolean;
  onAnswer(toolCallId: string, answer: string): void;
}

export function Parts({ message, isLatest, waitsForStaff, onAnswer }: Props) {
  return message.parts.map((part, at) => {
    switch (part.type) {
      case 'text':
        // A stop comes as text too, for pages that do not read `data-stop`.
        if (!part.text || part.providerMetadata?.loopfuse?.stop) return null;
        return (
          <p key={at} className="text">
            {part.text}
          </p>
        );
      case 'file':
        return <img key={at} src={part.url} alt={part.filename ?? 'Your photo'} />;
      case 'data-stop':
        return (
          <p key={at} className={part.data.reason === 'interrupted' ? 'quiet' : 'notice'}>
            {part.data.message} {isLatest && explain(part.data).next}
          </p>
        );
      case 'tool-list_orders':
        if (part.state !== 'output-available') return null;
        return (
          <p key={at} className="quiet">
            Looked up your orders
          </p>
        );
      case 'tool-ask_customer':
        return (
          <div key={at} className="card">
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
          </div>
        );
      case 'tool-refund': {
        const outcome = part.state === 'output-available' ? 'done' : outcomeOf(message, part.toolCallId);
        const pending = isLatest && waitsForStaff ? 'Waiting for our staff to approve it.' : '…';
        return (
          <div key={at} className={`card ${outcome ?? ''}`}>
            <strong>
              Refund of ${part.input?.usd} for order {part.input?.order}
            </strong>
            <p>{outcome ? REFUNDS[outcome] : pending}</p>
          </div>
        );
      }
    }
  });
}
