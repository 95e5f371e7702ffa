// The process of one contender. Each file exports `run(job, onCancel)`, which starts the job or takes it up again.
const job = JSON.parse(process.argv[2]);

// It lives until the parent ends it, so that an exit is never mistaken for a cancel that closed a connection.
process.on('disconnect', () => process.kill(process.pid, 'SIGKILL'));

const causes = (error) => (error ? [error.message ?? error, ...causes(error.cause)] : []);

require(`./${job.file}`)
  .run(job, (cancel) => process.once('message', cancel))
  .then(
    (result) => process.send({ result }),
    (error) => process.send({ error: causes(error).join(': ') }),
  );
