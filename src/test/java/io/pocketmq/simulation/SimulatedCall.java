package io.pocketmq.simulation;

import io.pocketmq.consumer.Delivery;
import io.pocketmq.internal.run.Runner;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;

/** One handler call, or one lease of a receiver, from its delivery until the simulation reports how it went. */
final class SimulatedCall {
    final SimulatedMember member;
    final List<Delivery> deliveries;
    final List<Sent> inputs;
    /** The inputs whose queue has been reset since. The call goes on, but can no longer acknowledge them. */
    final List<Sent> overtaken = new ArrayList<>();
    /** What has been sent for each input. */
    final Map<Sent, SentBatch> outputs = new HashMap<>();

    /** Set once an asynchronous handler has returned it. */
    CompletableFuture<Void> stage;
    /** Whether a timeout, a close or an operator has taken the lease back. */
    boolean revoked;

    private final Runner runner;
    private long deadlineNanos = Long.MAX_VALUE;

    SimulatedCall(SimulatedMember member, List<Delivery> deliveries, List<Sent> inputs, Runner runner) {
        this.member = member;
        this.deliveries = deliveries;
        this.inputs = inputs;
        this.runner = runner;
    }

    /** Makes the call run out after a time from now. */
    void limitTo(int millis) {
        deadlineNanos = runner.nanos() + TimeUnit.MILLISECONDS.toNanos(millis);
    }

    boolean isOverdue() {
        return runner.nanos() >= deadlineNanos;
    }

    /** Returns whether it waits for a later action, with no handler on the stack. */
    boolean isOutstanding() {
        return stage != null || !member.isPush();
    }

    /** Returns whether what the call reports about an input still counts. */
    boolean counts(Sent input) {
        return !revoked && !overtaken.contains(input) && !input.topic.deleted.isConfirmed();
    }

    @Override
    public String toString() {
        return member + " with " + inputs + (revoked ? " (revoked)" : "");
    }
}
