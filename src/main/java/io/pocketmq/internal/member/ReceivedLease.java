package io.pocketmq.internal.member;

import io.pocketmq.internal.arguments.Checks;
import io.pocketmq.internal.delivery.GrantedLease;
import io.pocketmq.internal.delivery.Outcome;
import java.time.Duration;
import java.util.List;

/** A lease in a receiver's hands, which settles it with a call of its own. Thread-safe. */
final class ReceivedLease extends SharedAttempt implements io.pocketmq.consumer.Lease {
    private final CallContext context;
    private final GrantedLease lease;

    ReceivedLease(CallContext context, GrantedLease lease) {
        super(context, lease);
        this.context = context;
        this.lease = lease;
    }

    @Override
    public boolean ack() {
        return settle(this::checkNotOver);
    }

    @Override
    public void retryAfter(Duration delay) {
        settle(() -> super.retryAfter(delay));
    }

    @Override
    public void deadLetter(String cause) {
        settle(() -> super.deadLetter(cause));
    }

    /**
     * Applies a final change to the attempt, and then settles the lease. The change throws if the lease is already
     * settled.
     */
    private boolean settle(Runnable lastChange) {
        List<Outcome> outcome = locked(() -> {
            lastChange.run();
            end();
            return List.of(outcome(null));
        });
        try {
            return context.dispatcher().settle(lease, outcome, false);
        } finally {
            context.group().afterLease(context.holder());
        }
    }

    @Override
    public boolean extend(Duration invisibleFor) {
        long nanos = Checks.positiveNanos("time for which a lease is invisible", invisibleFor);
        checkNotOver();
        boolean extended = context.dispatcher().extend(lease, nanos);
        context.group().followUp();
        return extended;
    }

    @Override
    String whyOver() {
        return "The lease on " + message() + " has already been settled";
    }

    @Override
    public String toString() {
        return "Lease on " + message() + ", attempt " + attempt();
    }
}
