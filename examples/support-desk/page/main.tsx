import { generateId } from 'ai';
import { createRoot } from 'react-dom/client';
import { Desk } from './desk';

// The chat's id is in the address, so a reload comes back to the same conversation.
const named = new URLSearchParams(location.search).get('chat');
const id = named || generateId();
history.replaceState(null, '', `?chat=${encodeURIComponent(id)}`);

createRoot(document.getElementById('desk')!).render(<Desk id={id} isNew={!named} />);
