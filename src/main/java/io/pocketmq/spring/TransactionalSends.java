package io.pocketmq.spring;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import io.pocketmq.Broker;
import io.pocketmq.PocketMQ;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Map;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import javax.sql.DataSource;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.core.env.Environment;
import org.springframework.jdbc.CannotGetJdbcConnectionException;
import org.springframework.jdbc.datasource.ConnectionHolder;
import org.springframework.transaction.support.TransactionSynchronization;
import org.springframework.transaction.support.TransactionSynchronizationManager;
import org.springframework.util.Assert;

/** Ties one broker to one database: it gives each transaction its outlet, and prunes the table in the background. Thread-safe. */
final class TransactionalSends {
    private static final Logger LOG = LoggerFactory.getLogger(TransactionalSends.class);
    private static final long PRUNE_SECONDS = 10;

    private final Broker broker;
    private final @Nullable String group;
    private final CommitTable table;
    private final Reconciler reconciler;
    private final CommitOrder order = new CommitOrder();

    @GuardedBy("this")
    private @Nullable ScheduledExecutorService pruner;

    private TransactionalSends(Broker broker, @Nullable String group, CommitTable table) {
        this.broker = broker;
        this.group = group;
        this.table = table;
        this.reconciler = new Reconciler(broker, table);
    }

    /**
     * Creates the table and settles what a crash left. A cluster asks any process of a group about a prepared message, so there the group
     * is named after the application, whose processes all have the same database.
     */
    static TransactionalSends open(Broker broker, DataSource database, Environment environment) {
        String application = environment.getProperty("spring.application.name", "");
        String onCluster = StepId.GROUP + "-" + application.replaceAll("[^A-Za-z0-9_-]", "_");
        TransactionalSends sends = broker instanceof PocketMQ mq
                ? new TransactionalSends(
                        broker,
                        StepId.GROUP,
                        new CommitTable(database, mq.admin().storeId()))
                : new TransactionalSends(
                        broker, application.isEmpty() ? null : onCluster, new CommitTable(database, onCluster));
        sends.table.create();
        sends.reconciler.recover();
        if (sends.group != null) {
            broker.producer().checkTransactions(sends.group, sends.reconciler);
        }
        return sends;
    }

    /** Returns the outlet for a call in the current thread's transaction. */
    Outlet outlet(CallSite site) {
        for (TransactionSynchronization other : TransactionSynchronizationManager.getSynchronizations()) {
            if (other instanceof DatabaseTransaction known && known.uses(table)) {
                return known.outlet(site);
            }
        }
        if (group == null) {
            throw new IllegalStateException(
                    "On RocketMQ, a send in a transaction needs spring.application.name: the cluster asks the"
                            + " processes with that name whether their database committed");
        }
        Connection connection = connectionOfTransaction();
        if (connection == null) {
            return site.outlet();
        }
        DatabaseTransaction joined = new DatabaseTransaction(broker, group, table, connection, order);
        TransactionSynchronizationManager.registerSynchronization(joined);
        return joined.outlet(site);
    }

    /** Returns null if the transaction has committed already, and its callbacks are running. */
    private @Nullable Connection connectionOfTransaction() {
        Map<Object, Object> bound = TransactionSynchronizationManager.getResourceMap();
        if (TransactionSynchronizationManager.getResource(table.database()) instanceof ConnectionHolder holder) {
            if (isOpen(holder)) {
                Assert.state(
                        bound.values().stream()
                                .noneMatch(other -> other instanceof ConnectionHolder second
                                        && !second.equals(holder)
                                        && isOpen(second)),
                        "This thread has transactions open on two DataSources, so it is not clear which commit a send must follow."
                                + " Send where only the one on the primary DataSource is open");
                return holder.getConnection();
            } else if (!holder.isSynchronizedWithTransaction()) {
                // JPA has bound it, and Hibernate has put it back into auto-commit.
                return null;
            }
        }
        throw new IllegalStateException(
                "This transaction is not on the application's primary DataSource, so a send cannot commit with"
                        + " it. To send whatever becomes of the transaction, use the broker's Producer");
    }

    private static boolean isOpen(ConnectionHolder holder) {
        try {
            return holder.getConnectionHandle() != null
                    && !holder.getConnection().getAutoCommit();
        } catch (SQLException e) {
            throw new CannotGetJdbcConnectionException("The transaction's connection cannot be used", e);
        }
    }

    @SuppressWarnings("FutureReturnValueIgnored") // The task logs its own failures, and ends with the executor.
    synchronized void startPruning() {
        if (pruner == null) {
            ScheduledExecutorService executor = Executors.newSingleThreadScheduledExecutor(task -> {
                Thread thread = new Thread(task, "pocketmq-prune");
                thread.setDaemon(true);
                return thread;
            });
            executor.scheduleWithFixedDelay(() -> pruneWhile(executor), PRUNE_SECONDS, PRUNE_SECONDS, TimeUnit.SECONDS);
            pruner = executor;
        }
    }

    /** Prunes once more, since a store in memory will not be back for its rows. The pruner is not interrupted, which could close H2's file. */
    synchronized void stopPruning() {
        ScheduledExecutorService executor = pruner;
        pruner = null;
        try {
            if (executor != null) {
                executor.shutdown();
            }
            if (executor == null || executor.awaitTermination(PRUNE_SECONDS, TimeUnit.SECONDS)) {
                prune();
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }

    private void pruneWhile(ExecutorService running) {
        boolean more = true;
        while (more && !running.isShutdown()) {
            more = prune();
        }
    }

    private boolean prune() {
        try {
            return reconciler.prune();
        } catch (RuntimeException e) {
            LOG.warn("The table pocketmq_commits cannot be pruned now: {}", e.toString());
            return false;
        }
    }
}
