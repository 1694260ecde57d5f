import { serve } from "./server";

try {
  const { address } = await serve(Number(process.argv[2]), "/");
  console.log(`The playground is at ${address} (Ctrl+C stops it)`);
} catch (error) {
  console.error(`cannot serve on port ${process.argv[2]}; choose another with --port: ${error}`);
  process.exitCode = 1;
}
