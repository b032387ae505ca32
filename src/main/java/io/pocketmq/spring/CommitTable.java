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
import org.springframework.jdbc.datasource.DelegatingDataSource;
import org.springframework.jdbc.datasource.SingleConnectionDataSource;
import org.springframework.transaction.TransactionDefinition;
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
    private final JdbcTemplate joining;

    /** With {@link #jdbc}, runs our own transactions, apart from any of the application's. */
    private final TransactionTemplate apart;

    private final JdbcTemplate jdbc;

    CommitTable(DataSource given, String owner) {
        this.owner = owner;
        this.database = Objects.requireNonNull(new DataSourceTransactionManager(given).getDataSource());
        this.joining = new JdbcTemplate(database);
        // Spring binds connections by DataSource. Under the application's, our own transactions would take over one of
        // JPA's.
        DataSource alias = new DelegatingDataSource(database);
        this.jdbc = new JdbcTemplate(alias);
        this.apart = new TransactionTemplate(new DataSourceTransactionManager(alias));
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
                                "SELECT 1 FROM INFORMATION_SCHEMA.SETTINGS WHERE SETTING_NAME IN ('WRITE_DELAY', 'REUSE_SPACE')"
                                        + " AND UPPER(SETTING_VALUE) NOT IN ('0', 'FALSE')")
                        .isEmpty()) {
            LOG.warn("With its settings, H2 can lose a commit whose messages were published if the process is killed."
                    + " Add ;WRITE_DELAY=0;REUSE_SPACE=FALSE to its URL, or use a database server");
        }
    }

    /** Returns the key under which Spring binds the application's transactions. */
    DataSource database() {
        return database;
    }

    /** Adds a step's row to the application's transaction. */
    void insert(StepId step) {
        insert(joining, step);
    }

    private void insert(JdbcTemplate into, StepId step) {
        into.update(
                "INSERT INTO pocketmq_commits (store_id, transaction_id, step, created_at) VALUES (?, ?, ?, ?)",
                owner,
                step.transaction(),
                step.number(),
                System.currentTimeMillis());
    }

    /**
     * Returns the numbers of the steps that a transaction has left, once it has ended. It asks on that transaction's own connection: a
     * second one might never be free, and might not see a commit that is still on its way.
     */
    Set<Integer> stepsLeft(String transaction, Connection ended) {
        List<Integer> steps = new JdbcTemplate(new SingleConnectionDataSource(ended, true))
                .query(
                        "SELECT step FROM pocketmq_commits WHERE store_id = ? AND transaction_id = ?",
                        (row, index) -> row.getInt(1),
                        owner,
                        transaction);
        return new HashSet<>(steps);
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
                insert(jdbc, step);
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
        JdbcTemplate limited = new JdbcTemplate(Objects.requireNonNull(jdbc.getDataSource()));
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
