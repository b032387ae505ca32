package io.pocketmq.internal.run;

import java.lang.ref.SoftReference;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;

/** Helps the engine through a moment in which the host's heap is full. */
public final class Heap {
    private static final int CUSHION_BYTES = 64 << 10;
    private static final int NEARLY_FULL_BYTES = 2 << 20;
    private static final Runtime RUNTIME = Runtime.getRuntime();
    private static final long PAUSE_NANOS = TimeUnit.MILLISECONDS.toNanos(10);

    /** The JVM frees this before it throws {@link OutOfMemoryError}, so the step that is under way then finds some room. */
    private SoftReference<byte[]> cushion = new SoftReference<>(new byte[CUSHION_BYTES]);

    /**
     * Renews the cushion if the JVM has freed it, and so throws {@link OutOfMemoryError} if the heap is still full.
     * Call it, under a lock, before a step that must not fail half way.
     */
    public void checkRoom() {
        if (cushion.get() == null) {
            cushion = new SoftReference<>(new byte[CUSHION_BYTES]);
        }
    }

    /** Returns whether little of the heap is free, without using any. */
    static boolean isNearlyFull() {
        return RUNTIME.maxMemory() - RUNTIME.totalMemory() + RUNTIME.freeMemory() < NEARLY_FULL_BYTES;
    }

    /** Runs a step, and runs it again after each {@link OutOfMemoryError}. The step must be safe to repeat. */
    public static void insist(Runnable step) {
        while (true) {
            try {
                step.run();
                return;
            } catch (OutOfMemoryError e) {
                pause();
            }
        }
    }

    public static void insistOnEach(List<Runnable> steps) {
        for (int i = 0; i < steps.size(); i++) {
            insist(steps.get(i));
        }
    }

    /** Waits a little for the host to free memory. */
    public static void pause() {
        LockSupport.parkNanos(PAUSE_NANOS);
    }
}
