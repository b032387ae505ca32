package app;

import com.zaxxer.hikari.HikariDataSource;
import io.pocketmq.consumer.Ordering;
import io.pocketmq.spring.PocketListener;
import io.pocketmq.spring.PocketTemplate;
import java.time.Duration;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.CountDownLatch;
import javax.sql.DataSource;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.beans.factory.annotation.Value;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.jdbc.datasource.DataSourceTransactionManager;
import org.springframework.transaction.PlatformTransactionManager;
import org.springframework.transaction.annotation.EnableTransactionManagement;
import org.springframework.transaction.annotation.Transactional;
import org.springframework.transaction.support.TransactionTemplate;

/** The process that {@link KillIT} kills. It places orders, rolls a quarter of them back, and bills the rest in a listener. */
@EnableTransactionManagement
final class BusyShop {
    static final String BUSY = "BUSY";

    @Bean
    static HikariDataSource database(@Value("${url}") String url) {
        HikariDataSource pool = new HikariDataSource();
        pool.setJdbcUrl(url);
        pool.setMinimumIdle(1);
        if (url.startsWith("jdbc:h2:")) {
            // Killed while several connections write, H2 itself can keep half of a transaction.
            pool.setMaximumPoolSize(1);
        }
        return pool;
    }

    @Bean
    static PlatformTransactionManager manager(DataSource database) {
        return new DataSourceTransactionManager(database);
    }

    static class Billing {
        @Autowired
        PocketTemplate template;

        @Autowired
        DataSource database;

        @PocketListener(group = "billing", topic = "placed", ordering = Ordering.KEY)
        @Transactional
        void bill(String order) {
            JdbcTemplate jdbc = new JdbcTemplate(database);
            if (jdbc.queryForList("SELECT id FROM invoices WHERE id = ?", order).isEmpty()) {
                jdbc.update("INSERT INTO invoices VALUES (?)", order);
                template.send("billed", order, order);
            }
        }
    }

    static ConfigurableApplicationContext start(String directory, String url) {
        return Apps.run(
                List.of("pocketmq.directory=" + directory, "url=" + url),
                BusyShop.class,
                Billing.class,
                Apps.Lean.class);
    }

    public static void main(String[] args) throws Exception {
        var context = start(args[0], args[1]);
        PocketTemplate template = context.getBean(PocketTemplate.class);
        JdbcTemplate jdbc = new JdbcTemplate(context.getBean(DataSource.class));
        TransactionTemplate transaction = new TransactionTemplate(context.getBean(PlatformTransactionManager.class));
        CountDownLatch warm = new CountDownLatch(20);
        for (int thread = 0; thread < 4; thread++) {
            new Thread(() -> {
                        for (int i = 0; ; i++) {
                            boolean rollBack = i % 4 == 3;
                            transaction.executeWithoutResult(status -> {
                                String id = UUID.randomUUID().toString();
                                jdbc.update("INSERT INTO orders VALUES (?)", id);
                                template.send("placed", id, id);
                                template.schedule("timeouts", id, "cancelled", Duration.ofDays(1));
                                template.cancelByKey("timeouts", id);
                                template.schedule("timeouts", id, id, Duration.ofDays(1));
                                if (rollBack) {
                                    status.setRollbackOnly();
                                }
                            });
                            warm.countDown();
                        }
                    })
                    .start();
        }
        warm.await();
        System.out.println(BUSY);
        // Ends with the test, if that dies first.
        System.in.readAllBytes();
        Runtime.getRuntime().halt(1);
    }
}
