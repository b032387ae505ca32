package io.pocketmq.internal.disk;

/**
 * A file seen as memory, coherent with its handles. Numbers are little-endian, and no access allocates. Threads may use
 * it at once, and order their accesses themselves. Except in {@link #tryPut}, the caller writes only where real bytes were written before. It makes
 * sure that no access races with or follows {@link #close()}: either mistake can crash the JVM.
 */
public interface Mapping extends AutoCloseable {
    void get(int position, byte[] target, int offset, int length);

    void put(int position, byte[] source, int offset, int length);

    /**
     * Does what {@link #put} does where the disk may have no space for it, and returns whether all of it was written. If not,
     * any part of it may have been.
     */
    default boolean tryPut(int position, byte[] source, int offset, int length) {
        put(position, source, offset, length);
        return true;
    }

    /**
     * Starts to bring a range into the processor's cache, where that helps. The caller must keep the result, which means
     * nothing, or the compiler drops the work.
     */
    default int prefetch(int position, int length) {
        return 0;
    }

    void putInt(int position, int value);

    void putLong(int position, long value);

    /** Makes a range durable, however it was written. */
    void force(int position, int length);

    /** Unmaps at once. It never fails, and can be repeated. */
    @Override
    void close();
}
