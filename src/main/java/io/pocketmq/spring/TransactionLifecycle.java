package io.pocketmq.spring;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import io.pocketmq.Broker;
import io.pocketmq.PocketMQ;
import io.pocketmq.admin.Admin;
import java.util.List;
import javax.sql.DataSource;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.SmartLifecycle;
import org.springframework.transaction.support.TransactionSynchronizationManager;
import org.springframework.util.ClassUtils;

/**
 * Sets up transactional sends if the application uses them, and ends their background work. It is the only class of that part which
 * loads without {@code spring-tx} and {@code spring-jdbc}. Thread-safe.
 *
 * <p>It starts when every bean has been made, so its table cannot get in the way of Flyway or Liquibase. That is before the web server and
 * the listeners start, so what a crash left undecided is published before anything new.
 */
final class TransactionLifecycle implements SmartLifecycle {
    private final ConfigurableApplicationContext context;
    private final boolean hasTransactions;
    private final boolean hasJdbc;

    private volatile @Nullable TransactionalSends sends;

    @GuardedBy("this")
    private boolean expected;

    @GuardedBy("this")
    private boolean running;

    TransactionLifecycle(ConfigurableApplicationContext context) {
        this.context = context;
        this.hasTransactions =
                ClassUtils.isPresent("org.springframework.transaction.TransactionDefinition", context.getClassLoader());
        this.hasJdbc = hasTransactions
                && ClassUtils.isPresent("org.springframework.jdbc.core.JdbcTemplate", context.getClassLoader());
    }

    /** Hears that the application has asked for the template. */
    synchronized void expectSends() {
        expected = true;
        if (running) {
            start();
        }
    }

    /** Returns the outlet of the current transaction, or the call site's own if there is none. */
    Outlet outlet(CallSite site) {
        if (!hasTransactions
                || !TransactionSynchronizationManager.isActualTransactionActive()
                || !TransactionSynchronizationManager.isSynchronizationActive()) {
            return site.outlet();
        } else if (TransactionSynchronizationManager.isCurrentTransactionReadOnly()) {
            return ReadOnlySends.current(this, site.outlet());
        }
        TransactionalSends known = sends;
        TransactionalSends found = known != null ? known : open();
        if (found == null) {
            throw new IllegalStateException(
                    "A send in a transaction needs spring-jdbc and one DataSource, or a primary one, in which"
                            + " to record the commit. To send whatever becomes of the transaction, use the broker's Producer");
        }
        return found.outlet(site);
    }

    /** Returns null if there is no database. */
    private synchronized @Nullable TransactionalSends open() {
        if (sends == null && hasJdbc) {
            DataSource database = context.getBeanProvider(DataSource.class).getIfUnique();
            if (database != null) {
                sends = TransactionalSends.open(context.getBean(Broker.class), database, context.getEnvironment());
            }
        }
        return sends;
    }

    @Override
    public synchronized void start() {
        running = true;
        TransactionalSends opened = expected || hasUndecidedSends() ? open() : null;
        if (opened != null && !context.containsBean(TestBeans.TEST_MQ)) {
            opened.startPruning();
        }
    }

    /** With lazy initialization, the template may not be asked for until long after a crash. */
    private boolean hasUndecidedSends() {
        try {
            return OpenStores.ifOpen(context.getBeanFactory()).map(PocketMQ::admin).map(Admin::transactions).stream()
                    .flatMap(List::stream)
                    .anyMatch(pending -> pending.group().equals(StepId.GROUP));
        } catch (IllegalStateException e) {
            LoggerFactory.getLogger(TransactionLifecycle.class).debug("The application has closed its store", e);
            return false;
        }
    }

    @Override
    public synchronized void stop() {
        running = false;
        if (sends != null) {
            sends.stopPruning();
        }
    }

    @Override
    public synchronized boolean isRunning() {
        return running;
    }

    @Override
    public int getPhase() {
        return Integer.MIN_VALUE / 2;
    }
}
