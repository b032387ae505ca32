package io.pocketmq.spring;

import io.pocketmq.Broker;
import io.pocketmq.PocketMQ;
import io.pocketmq.message.Message;
import io.pocketmq.producer.PendingTransaction;
import io.pocketmq.producer.Producer;
import io.pocketmq.producer.TransactionChecker;
import io.pocketmq.producer.TransactionState;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Decides, from the table, the steps that a crash or a failed commit left undecided, and deletes the rows that are of no more use. Thread-safe. */
final class Reconciler implements TransactionChecker {
    private static final Logger LOG = LoggerFactory.getLogger(Reconciler.class);

    /** By default a RocketMQ broker keeps a prepared message for three days, and may ask about it until then. */
    private static final Duration KEPT_FOR_A_CLUSTER = Duration.ofDays(4);

    private final Broker broker;
    private final CommitTable table;

    Reconciler(Broker broker, CommitTable table) {
        this.broker = broker;
        this.table = table;
    }

    /** Carries out a cancelling step. It is still undecided then, as are the later steps, so a crash only repeats it before them. */
    static void cancel(Producer producer, List<Message> step) {
        producer.cancelByKey(
                step.get(0).topic(), Objects.requireNonNull(step.get(0).key()));
    }

    /** Decides what an earlier process left, oldest first. If the database cannot answer, the store asks again later. */
    void recover() {
        try {
            if (broker instanceof PocketMQ mq) {
                settle(mq, step -> true);
            }
        } catch (RuntimeException e) {
            LOG.warn("Some messages from before the last stop cannot be settled yet. They will be checked back", e);
        }
    }

    @Override
    public TransactionState check(PendingTransaction pending) {
        StepId asked = StepId.parse(pending.transactionId());
        if (broker instanceof PocketMQ mq) {
            // The store checks several steps at once, but those of one database transaction must keep their order.
            settle(mq, step -> step.transaction().equals(asked.transaction()));
            return TransactionState.UNKNOWN;
        }
        return table.wasCommitted(asked) ? TransactionState.COMMIT : TransactionState.ROLLBACK;
    }

    private synchronized void settle(PocketMQ mq, Predicate<StepId> chosen) {
        for (PendingTransaction pending : undecided(mq)) {
            StepId step = StepId.parse(pending.transactionId());
            if (chosen.test(step)) {
                boolean committed = table.wasCommitted(step);
                if (committed && step.cancels()) {
                    cancel(mq.producer(), pending.messages());
                }
                mq.admin()
                        .resolveTransaction(
                                StepId.GROUP,
                                pending.transactionId(),
                                committed && !step.cancels() ? TransactionState.COMMIT : TransactionState.ROLLBACK);
                LOG.info(
                        "Checked back {}: the database {}", step.text(), committed ? "committed it" : "rolled it back");
            }
        }
    }

    private static List<PendingTransaction> undecided(PocketMQ mq) {
        return mq.admin().transactions().stream()
                .filter(pending -> pending.group().equals(StepId.GROUP))
                .toList();
    }

    /** Deletes some rows, and returns whether there were any. */
    boolean prune() {
        List<StepId> spent = broker instanceof PocketMQ mq
                ? decidedForGood(mq)
                : table.committedBefore(System.currentTimeMillis() - KEPT_FOR_A_CLUSTER.toMillis());
        if (!spent.isEmpty()) {
            table.delete(spent);
        }
        return !spent.isEmpty();
    }

    /**
     * The order matters. A step was prepared before its row was committed, so one that is not undecided after that has been decided. The
     * flush then keeps a power cut from undoing the decision once the row is gone.
     */
    private List<StepId> decidedForGood(PocketMQ mq) {
        List<StepId> rows = table.committedBefore(Long.MAX_VALUE);
        if (rows.isEmpty()) {
            return rows;
        }
        Set<String> open = undecided(mq).stream()
                .map(pending -> StepId.parse(pending.transactionId()).transaction())
                .collect(Collectors.toSet());
        mq.store().flush();
        return rows.stream().filter(row -> !open.contains(row.transaction())).toList();
    }
}
