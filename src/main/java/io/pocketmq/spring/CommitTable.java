package io.pocketmq.spring;

import java.sql.Connection;
import java.util.HashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import javax.sql.DataSource;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.dao.DataAccessException;
import org.springframework.jdbc.core.ConnectionCallback;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.jdbc.datasource.DataSourceTransactionManager;
import org.springframework.transaction.TransactionDefinition;
import org.springframework.transaction.support.TransactionSynchronizationManager;
import org.springframework.transaction.support.TransactionTemplate;

/**
 * The table that tells whether a database transaction committed: each step inserts a row in it before its messages are prepared.
 * Several stores can share it, since each row has an owner. Thread-safe.
 */
final class CommitTable {
    private static final Logger LOG = LoggerFactory.getLogger(CommitTable.class);
    private static final String CREATE =
            "CREATE TABLE pocketmq_commits (store_id VARCHAR(128) NOT NULL, transaction_id VARCHAR(36) NOT NULL,"
                    + " step INTEGER NOT NULL, created_at BIGINT NOT NULL, PRIMARY KEY (store_id, transaction_id, step))";
    private static final String ONE_STEP = " WHERE store_id = ? AND transaction_id = ? AND step = ?";
    private static final int TIMEOUT_SECONDS = 10;
    private static final int ROWS_AT_ONCE = 5000;

    private final String owner;
    private final DataSource database;

    /** Joins the application's transaction. */
    private final JdbcTemplate jdbc;

    /** Runs our own transactions, apart from any of the application's. */
    private final TransactionTemplate apart;

    CommitTable(DataSource given, String owner) {
        DataSourceTransactionManager manager = new DataSourceTransactionManager(given);
        this.owner = owner;
        this.database = Objects.requireNonNull(manager.getDataSource());
        this.jdbc = new JdbcTemplate(database);
        this.apart = new TransactionTemplate(manager);
        apart.setPropagationBehavior(TransactionDefinition.PROPAGATION_REQUIRES_NEW);
        apart.setIsolationLevel(TransactionDefinition.ISOLATION_READ_COMMITTED);
        apart.setTimeout(TIMEOUT_SECONDS);
    }

    /** Creates the table unless it is there. Another process may be doing the same. */
    void create() {
        if (!exists()) {
            try {
                apart.executeWithoutResult(status -> jdbc.execute(CREATE));
            } catch (DataAccessException e) {
                if (!exists()) {
                    throw new IllegalStateException(
                            "PocketMQ cannot create the table that it needs for sends in transactions. Run: " + CREATE,
                            e);
                }
            }
        }
        apart.executeWithoutResult(status -> warnIfCommitsCanBeLost());
    }

    private boolean exists() {
        try {
            apart.executeWithoutResult(status -> jdbc.queryForList(
                    "SELECT store_id, transaction_id, step, created_at FROM pocketmq_commits WHERE 1 = 0"));
            return true;
        } catch (DataAccessException e) {
            return false;
        }
    }

    private void warnIfCommitsCanBeLost() {
        String url = jdbc.execute((ConnectionCallback<String>)
                connection -> connection.getMetaData().getURL());
        if (url != null
                && url.startsWith("jdbc:h2:")
                && !url.contains(":mem:")
                && !jdbc.queryForList(
                                "SELECT 1 FROM INFORMATION_SCHEMA.SETTINGS WHERE SETTING_NAME = 'WRITE_DELAY' AND SETTING_VALUE <> '0'")
                        .isEmpty()) {
            LOG.warn(
                    "H2 delays its writes, so a killed process can lose a commit whose messages were published. Add ;WRITE_DELAY=0 to its URL");
        }
    }

    /** Returns whether the application's transaction is on this database, so that a row would commit or roll back with it. */
    boolean isInTransaction() {
        return TransactionSynchronizationManager.hasResource(database)
                && Boolean.FALSE.equals(jdbc.execute((ConnectionCallback<Boolean>) Connection::getAutoCommit));
    }

    /** Adds a step's row to the current transaction. */
    void insert(StepId step) {
        jdbc.update(
                "INSERT INTO pocketmq_commits (store_id, transaction_id, step, created_at) VALUES (?, ?, ?, ?)",
                owner,
                step.transaction(),
                step.number(),
                System.currentTimeMillis());
    }

    /** Returns the numbers of the steps that the current transaction still has. */
    Set<Integer> stepsOf(String transaction) {
        return new HashSet<>(jdbc.query(
                "SELECT step FROM pocketmq_commits WHERE store_id = ? AND transaction_id = ?",
                (row, index) -> row.getInt(1),
                owner,
                transaction));
    }

    /**
     * Returns whether a step was committed, and throws if the database cannot say yet. A missing row is not enough: a killed process's
     * commit may still be on its way. Inserting the same key waits for that transaction, and succeeds only if it has rolled back.
     */
    boolean wasCommitted(StepId step) {
        try {
            return Boolean.TRUE.equals(apart.execute(status -> {
                status.setRollbackOnly();
                if (has(step)) {
                    return true;
                }
                insert(step);
                return false;
            }));
        } catch (DataAccessException e) {
            if (Boolean.TRUE.equals(apart.execute(status -> has(step)))) {
                return true;
            }
            throw e;
        }
    }

    private boolean has(StepId step) {
        return !jdbc.queryForList(
                        "SELECT step FROM pocketmq_commits" + ONE_STEP, owner, step.transaction(), step.number())
                .isEmpty();
    }

    /** Returns some of the committed steps that were made before a time. Their rows do not say whether they cancel. */
    List<StepId> committedBefore(long epochMillis) {
        JdbcTemplate limited = new JdbcTemplate(database);
        limited.setMaxRows(ROWS_AT_ONCE);
        return Objects.requireNonNull(apart.execute(status -> limited.query(
                "SELECT transaction_id, step FROM pocketmq_commits WHERE store_id = ? AND created_at < ?",
                (row, index) -> new StepId(row.getString(1), row.getInt(2), false),
                owner,
                epochMillis)));
    }

    void delete(List<StepId> steps) {
        List<Object[]> keys = steps.stream()
                .map(step -> new Object[] {owner, step.transaction(), step.number()})
                .toList();
        apart.executeWithoutResult(status -> jdbc.batchUpdate("DELETE FROM pocketmq_commits" + ONE_STEP, keys));
    }
}
