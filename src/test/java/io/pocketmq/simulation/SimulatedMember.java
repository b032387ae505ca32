package io.pocketmq.simulation;

import io.pocketmq.consumer.PushConsumer;
import io.pocketmq.consumer.Receiver;

/** What the model knows of one member that takes leases. It is either a push consumer or a receiver. */
final class SimulatedMember {
    enum Style {
        BLOCKING,
        BATCH,
        ASYNC,
        RECEIVER
    }

    final String id;
    final Style style;
    /** The limit on a handler call, or 0 for none. */
    final int timeoutMillis;

    PushConsumer consumer;
    Receiver receiver;
    int concurrency;
    boolean paused;
    boolean closed;

    SimulatedMember(String id, Style style, int timeoutMillis, int concurrency) {
        this.id = id;
        this.style = style;
        this.timeoutMillis = timeoutMillis;
        this.concurrency = concurrency;
    }

    boolean isPush() {
        return style != Style.RECEIVER;
    }

    @Override
    public String toString() {
        return id + "(" + style + ")";
    }
}
