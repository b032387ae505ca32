package io.pocketmq.storage;

import static io.pocketmq.storage.Stores.PATIENCE;

import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;

/** A task on a daemon thread of its own, whose failure reaches the test that joins it. */
record Background(Thread thread, FutureTask<?> task) {
    static Background run(Runnable work) {
        FutureTask<?> task = new FutureTask<>(work, null);
        Thread thread = new Thread(task);
        thread.setDaemon(true);
        thread.start();
        return new Background(thread, task);
    }

    void join() throws ExecutionException, InterruptedException, TimeoutException {
        task.get(PATIENCE.toSeconds(), TimeUnit.SECONDS);
    }
}
