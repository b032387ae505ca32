package io.pocketmq.internal.delivery;

import java.util.concurrent.atomic.AtomicLong;

/** A share of the heap that all of a store's groups draw on. Thread-safe. */
public final class HeapBudget {
    private final long limit;
    private final AtomicLong used = new AtomicLong();

    /** Makes a budget of a sixteenth of the maximum heap, or of {@code mostBytes} if that is less. */
    public HeapBudget(long mostBytes) {
        limit = Math.min(mostBytes, Runtime.getRuntime().maxMemory() / 16);
    }

    long limit() {
        return limit;
    }

    long left() {
        return limit - used.get();
    }

    void charge(long bytes) {
        used.addAndGet(bytes);
    }
}
