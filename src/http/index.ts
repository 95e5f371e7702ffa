export { chatHandler } from './chat-handler';

export type { ChatAccess, ChatHandlerOptions } from './chat-handler';
export type { SpendData, StopData } from './chunks';
