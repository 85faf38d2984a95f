// After this module is imported, any connection attempt sets exit code 1, even if the error is caught.
import { Socket } from "node:net";

Socket.prototype.connect = () => {
  process.exitCode = 1;
  const error = new Error("A benchmark tried to use the network.");
  console.error(error);
  throw error;
};
