import { convertFileListToFileUIParts, type FileUIPart } from 'ai';
import { useState, type ChangeEvent, type SyntheticEvent } from 'react';

const MAX_PHOTO_BYTES = 5 * 1024 * 1024;

export function Composer({
  busy,
  onSend,
}: {
  busy: boolean;
  onSend(text: string, files: FileUIPart[]): void;
}) {
  const [text, setText] = useState('');
  const [photos, setPhotos] = useState<FileUIPart[]>([]);
  const [problem, setProblem] = useState('');

  async function attach({ target }: ChangeEvent<HTMLInputElement>) {
    const tooLarge = [...target.files!].some(({ size }) => size > MAX_PHOTO_BYTES);
    setProblem(tooLarge ? 'That photo is over 5 MB. Choose a smaller one.' : '');
    setPhotos(tooLarge ? [] : await convertFileListToFileUIParts(target.files!));
    target.value = '';
  }

  function submit(event: SyntheticEvent) {
    event.preventDefault();
    onSend(text, photos);
    setText('');
    setPhotos([]);
    setProblem('');
  }

  return (
    <form onSubmit={submit}>
      {problem && <p className="notice">{problem}</p>}
      {photos.map(({ filename }) => (
        <p key={filename} className="quiet">
          {filename}{' '}
          <button type="button" onClick={() => setPhotos([])}>
            Remove
          </button>
        </p>
      ))}
      <label>
        Photo
        <input type="file" accept="image/png,image/jpeg,image/gif,image/webp" onChange={attach} />
      </label>
      <input
        aria-label="Message"
        placeholder="Write a message"
        autoFocus
        value={text}
        onChange={({ target }) => setText(target.value)}
      />
      <button className="primary" disabled={busy || (!text.trim() && photos.length === 0)}>
        Send
      </button>
    </form>
  );
}
