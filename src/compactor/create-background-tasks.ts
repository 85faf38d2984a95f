type WaitUntil = (task: Promise<unknown>) => void;

interface TaskOptions {
  /** Overrides the default for this task. */
  readonly waitUntil: WaitUntil | undefined;
  readonly onError: (error: unknown) => void;
}

/** Tracks work that outlives the request that started it. */
export interface BackgroundTasks {
  add(task: Promise<unknown> | undefined, options: TaskOptions): void;
  waitUntilIdle(): Promise<void>;
}

export function createBackgroundTasks(defaultWaitUntil: WaitUntil | undefined): BackgroundTasks {
  const pendingTasks = new Set<Promise<unknown>>();
  return {
    add(task, { waitUntil = defaultWaitUntil, onError }): void {
      if (!task) return;
      const tracked = task.catch(onError).finally(() => pendingTasks.delete(tracked));
      pendingTasks.add(tracked);
      waitUntil?.(tracked);
    },
    async waitUntilIdle(): Promise<void> {
      // A summary's timers are unreferenced, so this timer keeps the process alive.
      const keepAliveTimer = setInterval(() => {}, 60_000);
      while (pendingTasks.size > 0) await Promise.allSettled(pendingTasks);
      clearInterval(keepAliveTimer);
    },
  };
}
