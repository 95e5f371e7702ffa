export const skillFile = (name, body = `How to do ${name}.`) =>
  `---\nname: ${name}\ndescription: Use for ${name}.\n---\n\n${body}\n`;
