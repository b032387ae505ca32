package io.pocketmq.bench.contender;

import java.io.IOException;
import java.util.function.LongConsumer;

/** An open store under test. Readers get each message as the {@link Digest} of its whole body. */
public interface Contender extends AutoCloseable {
    /** Sends a workload's messages from the thread that asked for it. */
    interface Sender {
        /** Sends the message of one key, and returns whatever the store's own call returned. */
        Object send(int key);
    }

    /** Returns a sender for the calling thread. */
    Sender sender();

    /** Returns once everything sent so far can be read. */
    default void awaitReadable() {}

    /** Returns once everything sent so far is on the disk. */
    default void force() throws IOException {
        throw new UnsupportedOperationException("force");
    }

    /** Reads every message. */
    default void read(LongConsumer digests) {
        throw new UnsupportedOperationException("read");
    }

    /** Reads the messages that have the tag {@link Workload#RARE_TAG}. */
    default void readRare(LongConsumer digests) {
        throw new UnsupportedOperationException("tag filter");
    }

    /** Adds a subscriber, which is given every message on another thread, one at a time, until the store is closed. */
    default void listen(LongConsumer digests) {
        throw new UnsupportedOperationException("listen");
    }

    /** Returns once the subscribers' offsets are stored, if the contender stores any. */
    default void awaitCommitted() {}

    /** Stops the store as an application would. */
    @Override
    void close() throws IOException;

    /** Stops the store outside any timing, as soon as it can be done. */
    default void discard() throws IOException {
        close();
    }
}
