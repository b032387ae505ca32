package io.pocketmq.internal.member;

import io.pocketmq.error.StoreFullException;
import io.pocketmq.internal.delivery.Dispatcher;
import io.pocketmq.internal.delivery.GrantedLease;
import io.pocketmq.internal.delivery.Holder;
import io.pocketmq.internal.delivery.Outcome;
import io.pocketmq.internal.delivery.Verdict;
import io.pocketmq.internal.produce.MessageStager;
import io.pocketmq.internal.produce.TransactionManager;
import io.pocketmq.internal.run.LazyLogger;
import io.pocketmq.internal.run.Runner;
import io.pocketmq.internal.spec.MemberSpec;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** What one member's calls need, and the ways in which such a call ends. Thread-safe. */
record CallContext(
        Runner runner,
        MessageStager stager,
        TransactionManager transactions,
        ConsumerSettings settings,
        RunningGroup group,
        Holder holder) {
    private static final LazyLogger LOG = new LazyLogger(CallContext.class);

    Dispatcher dispatcher() {
        return group.dispatcher();
    }

    MemberSpec spec() {
        return holder.spec();
    }

    /** Ends a lease whose current call has returned, or has thrown. */
    void settle(GrantedLease lease, List<Attempt> attempts, @Nullable Throwable thrown) {
        if (thrown instanceof Error) {
            releaseIfItFailsATest(lease, thrown);
        }
        String cause = thrown == null ? null : Verdict.describe(thrown);
        List<Outcome> outcomes = new ArrayList<>(attempts.size());
        for (Attempt attempt : attempts) {
            Outcome outcome = attempt.outcome(cause);
            StoreFullException noRoom = attempt.noRoom();
            if (noRoom != null && outcome instanceof Outcome.Retry && holder.style() != Holder.Style.SUBSCRIBER) {
                dispatcher().postpone(lease, noRoom);
                return;
            }
            outcomes.add(outcome);
        }
        boolean revoked = lease.hasEnded();
        dispatcher().settle(lease, outcomes, thrown != null);
        Attempt first = attempts.get(0);
        // Attempts 1, 2, 4, 8 and so on, so that an endless retry does not flood the log.
        if (thrown != null && !revoked && Integer.bitCount(first.attempt()) == 1) {
            LOG.warn(
                    "The handler of group {} failed on attempt {} at {}",
                    spec().group(),
                    first.attempt(),
                    first.message(),
                    thrown);
        }
    }

    private void releaseIfItFailsATest(GrantedLease lease, Throwable thrown) {
        try {
            runner.failTestOn(thrown);
        } catch (Error e) {
            dispatcher().release(lease);
            throw e;
        }
    }
}
