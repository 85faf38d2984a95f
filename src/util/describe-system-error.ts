/** The cause of a file system error, such as "permission denied", without Node's code, system call and path. */
export function describeSystemError({ code, message }: { readonly code?: string; readonly message: string }): string {
  return code === "EISDIR" ? "it is a directory, not a file" : (/^E[A-Z]+: ([^,]+),/.exec(message)?.[1] ?? message);
}
