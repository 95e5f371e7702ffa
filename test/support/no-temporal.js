throw new Error(
  'A fast test must not load Temporal. Import from a narrower module, or move it to test/server.',
);
