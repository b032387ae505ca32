package io.pocketmq.bench.contender;

import java.util.concurrent.locks.LockSupport;

/** The consumer thread of a contender that has none of its own. It repeats a step until it is stopped. */
final class Poller {
    private volatile Thread thread;
    private volatile boolean stopped;

    void start(Runnable step) {
        Thread created = new Thread(
                () -> {
                    while (!stopped) {
                        step.run();
                    }
                },
                "listener");
        created.setDaemon(true);
        thread = created;
        created.start();
    }

    void wake() {
        LockSupport.unpark(thread);
    }

    void stop() {
        stopped = true;
        wake();
        try {
            if (thread != null) {
                thread.join();
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }
}
