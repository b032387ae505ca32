package io.pocketmq.rocketmq;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Makes asynchronous sends one after another on a thread of its own. RocketMQ's asynchronous send is not used, because
 * the client and the broker both hand it to a pool, which reorders. Thread-safe.
 */
final class SendQueue implements AutoCloseable {
    private static final int WAITING_SENDS = 1024;
    private static final int CLOSE_SECONDS = 5;

    private final Semaphore room = new Semaphore(WAITING_SENDS);
    private final ExecutorService executor = Executors.newSingleThreadExecutor(this::newThread);
    private volatile @Nullable Thread thread;
    private volatile boolean abandoned;
    private volatile CompletableFuture<?> latest = CompletableFuture.completedFuture(null);

    private Thread newThread(Runnable task) {
        Thread made = RocketBroker.daemon("send", task);
        thread = made;
        return made;
    }

    /** Queues a send, waiting for room if the cluster is far behind. */
    <T> CompletableFuture<T> submit(Supplier<T> send) {
        // A callback of an earlier send runs on our thread, and must not wait for that thread.
        int permits = isOwnThread() ? 0 : 1;
        room.acquireUninterruptibly(permits);
        CompletableFuture<T> result = new CompletableFuture<>();
        CompletableFuture<T> attempt = new CompletableFuture<>();
        synchronized (this) {
            if (executor.isShutdown()) {
                room.release(permits);
                throw RocketBroker.closedError();
            }
            latest = attempt;
            executor.execute(() -> {
                room.release(permits);
                run(send, attempt, result);
            });
        }
        return result;
    }

    private <T> void run(Supplier<T> send, CompletableFuture<T> attempt, CompletableFuture<T> result) {
        try {
            if (abandoned) {
                throw RocketBroker.closedError();
            }
            T value = send.get();
            attempt.complete(null);
            result.complete(value);
        } catch (RuntimeException | Error e) {
            attempt.complete(null);
            result.completeExceptionally(e);
        }
    }

    /** Waits for the sends that are queued now, so that a thread's next send cannot overtake its earlier ones. */
    void drain() {
        if (!isOwnThread()) {
            latest.join();
        }
    }

    private boolean isOwnThread() {
        return Thread.currentThread().equals(thread);
    }

    /** Gives the queued sends a few seconds, and fails the rest. */
    @Override
    public void close() {
        synchronized (this) {
            executor.shutdown();
        }
        try {
            abandoned = isOwnThread() || !executor.awaitTermination(CLOSE_SECONDS, TimeUnit.SECONDS);
        } catch (InterruptedException e) {
            abandoned = true;
            Thread.currentThread().interrupt();
        }
    }
}
