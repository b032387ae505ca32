package io.pocketmq.admin;

/** A running lag listener. Thread-safe. */
public interface LagWatch extends AutoCloseable {
    /** Stops the calls. It can be repeated. */
    @Override
    void close();
}
