export { chatHandler } from './chat-handler';
export { consoleHandler } from '../console/handler';

export type { ChatAccess } from './request';
export type { ChatHandlerOptions } from './chat-handler';
export type { SpendData, StopData, WaitingData } from './chunks';
export type { OutcomeData } from './outcomes';
export type { ConsoleAccess } from '../console/access';
export type { ConsoleAction, ConsoleHandlerOptions } from '../console/handler';
