package io.pocketmq.admin;

/**
 * A running lag listener. Thread-safe.
 *
 * <p>Do not implement this interface: it may gain methods.
 */
public interface LagWatch extends AutoCloseable {
    /** Stops the calls, without waiting for one that has begun. It can be repeated. */
    @Override
    void close();
}
