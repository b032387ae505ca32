package app;

import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.jdbc.datasource.DriverManagerDataSource;

/** The databases that the tests run on: H2 always, and the servers that bin/test-spring has started. */
enum Database {
    H2,
    POSTGRESQL,
    MYSQL;

    static Stream<Database> available() {
        return Stream.of(values()).filter(database -> database == H2 || database.server() != null);
    }

    private String server() {
        return System.getenv("POCKETMQ_TEST_" + name());
    }

    /** Returns the URL of a database that has none of our tables. */
    String emptied(Path directory) {
        if (this == H2) {
            // Without either setting, a kill can take commits that H2 has confirmed.
            return "jdbc:h2:file:" + directory.resolve("h2") + ";WRITE_DELAY=0;REUSE_SPACE=FALSE";
        }
        JdbcTemplate jdbc = new JdbcTemplate(new DriverManagerDataSource(server()));
        List.of("pocketmq_commits", "orders", "invoices")
                .forEach(table -> jdbc.execute("DROP TABLE IF EXISTS " + table));
        return server();
    }
}
