/** What decides the course of a run that has attachments. */
export const ATTACHMENTS_2 = {
  /** Text and base64 together. The API takes 32 MB a request, and Vertex 30. */
  requestBytes: 28 * 1024 * 1024,
  says: {
    undelivered: (why: string) => `The tool ran, but what it attached cannot be shown: ${why}`,
    afterUndelivered:
      'The call was carried out, so do not repeat it. Ask for less or for another format, or go on without it.',
    carried: 'These came with the results of your last calls.',
    comesLater: '[An attachment that you will be shown after the summary.]',
    summarised: '[An attachment was here. The summary has what is known of it.]',
    leftOut: '[An attachment was left out: it could not be sent.]',
    noRoom: 'too little of the limits is left for it.',
    tooLarge: "it does not fit the model's context.",
  },
};
