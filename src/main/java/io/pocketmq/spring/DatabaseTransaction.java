package io.pocketmq.spring;

import io.pocketmq.Broker;
import io.pocketmq.PocketMQ;
import io.pocketmq.message.Message;
import io.pocketmq.producer.Transaction;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.UUID;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.core.Ordered;
import org.springframework.transaction.support.TransactionSynchronization;

/**
 * The sends and cancellations of one database transaction. Used by that transaction's thread only.
 *
 * <p>Each step is prepared at its call, and not gathered for the commit. A call can come after Spring's callbacks for the commit have
 * begun, as from an event listener or a JPA flush, and it must be as safe there.
 */
final class DatabaseTransaction implements TransactionSynchronization {
    private static final Logger LOG = LoggerFactory.getLogger(DatabaseTransaction.class);

    /** Keeps a cancellation's message from being delivered, should an operator commit it by hand. */
    private static final Duration NEVER = Duration.ofDays(3650);

    private record Step(StepId id, List<Message> messages, Transaction prepared) {}

    private final String name = UUID.randomUUID().toString();
    private final Broker broker;
    private final String group;
    private final CommitTable table;
    private final Connection connection;
    private final CommitOrder order;
    private final List<Step> steps = new ArrayList<>();
    private int numbered;
    private boolean ended;
    private CommitOrder.@Nullable Ticket ticket;

    DatabaseTransaction(Broker broker, String group, CommitTable table, Connection connection, CommitOrder order) {
        this.broker = broker;
        this.group = group;
        this.table = table;
        this.connection = connection;
        this.order = order;
    }

    boolean uses(CommitTable other) {
        return table.equals(other);
    }

    /** A call that comes after the end, from one of the transaction's callbacks, is no longer part of it. */
    Outlet outlet(CallSite site) {
        if (ended) {
            return site.outlet();
        }
        CallSite.Preparer preparer = site.preparer();
        return new Outlet() {
            @Override
            public void send(List<Message> messages) {
                if (broker instanceof PocketMQ) {
                    prepare(preparer, messages, false);
                } else {
                    // RocketMQ prepares one message at a time.
                    messages.forEach(message -> prepare(preparer, List.of(message), false));
                }
            }

            @Override
            public void cancelByKey(String topic, String key) {
                if (!(broker instanceof PocketMQ)) {
                    throw new IllegalArgumentException("RocketMQ cannot cancel by key");
                }
                prepare(
                        preparer,
                        List.of(Message.builder(topic).key(key).delay(NEVER).build()),
                        true);
            }
        };
    }

    private void prepare(CallSite.Preparer preparer, List<Message> messages, boolean cancels) {
        StepId id = new StepId(name, numbered++, cancels);
        table.insert(id);
        steps.add(new Step(id, messages, preparer.prepare(group, id.text(), messages)));
    }

    @Override
    public void beforeCompletion() {
        ticket = order.enter(keys());
    }

    private Set<CommitOrder.TopicKey> keys() {
        Set<CommitOrder.TopicKey> keys = new HashSet<>();
        for (Step step : steps) {
            for (Message message : step.messages()) {
                String key = message.key();
                if (key != null) {
                    keys.add(new CommitOrder.TopicKey(message.topic(), key));
                }
            }
        }
        return keys;
    }

    /** Publishes before the application's own callbacks run, so that what they send comes later. */
    @Override
    public void afterCommit() {
        afterCompletion(STATUS_COMMITTED);
    }

    /**
     * The rows decide, and not Spring's status. It reports a commit where PostgreSQL has silently rolled back after an error, or a
     * savepoint has undone a step. And under JPA it reports a rollback where only the commit's answer was lost. Whatever is not
     * decided here is closed, and so left to the {@link Reconciler}.
     */
    @Override
    public void afterCompletion(int status) {
        if (ended) {
            return;
        }
        ended = true;
        CommitOrder.Ticket place = ticket != null ? ticket : order.enter(keys());
        try {
            if (status != STATUS_UNKNOWN) {
                settle(status == STATUS_COMMITTED, place);
            }
        } catch (RuntimeException | SQLException e) {
            LOG.warn(
                    "The database transaction has ended, but its messages cannot be settled yet, and will be checked back: {}",
                    e.toString());
        } finally {
            place.leave();
            steps.forEach(step -> step.prepared().close());
        }
    }

    private void settle(boolean committed, CommitOrder.Ticket place) throws SQLException {
        Set<Integer> kept = table.stepsLeft(name, connection);
        // The query has begun another transaction, unless the connection is in auto-commit again.
        if (!connection.getAutoCommit()) {
            if (committed) {
                connection.commit();
            } else {
                connection.rollback();
            }
        }
        if (kept.isEmpty()) {
            steps.forEach(step -> step.prepared().rollback());
        } else if (committed) {
            place.awaitTurn();
            steps.forEach(step -> publish(step, kept));
        }
    }

    private void publish(Step step, Set<Integer> kept) {
        if (!kept.contains(step.id().number())) {
            step.prepared().rollback();
        } else if (step.id().cancels()) {
            Reconciler.cancel(broker.producer(), step.messages());
            step.prepared().rollback();
        } else {
            step.prepared().commit();
        }
    }

    @Override
    public int getOrder() {
        return Ordered.HIGHEST_PRECEDENCE;
    }
}
