package app;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.pocketmq.PocketMQ;
import io.pocketmq.spring.PocketTemplate;
import jakarta.persistence.Entity;
import jakarta.persistence.EntityManager;
import jakarta.persistence.Id;
import jakarta.persistence.PostPersist;
import java.sql.SQLException;
import java.util.List;
import java.util.UUID;
import java.util.function.Consumer;
import javax.sql.DataSource;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.springframework.beans.factory.InitializingBean;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.context.annotation.Bean;
import org.springframework.dao.DataAccessException;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.transaction.support.TransactionSynchronization;
import org.springframework.transaction.support.TransactionSynchronizationManager;
import org.springframework.transaction.support.TransactionTemplate;

class JpaTest {
    @RegisterExtension
    final Apps apps = new Apps();

    @Entity(name = "Purchase")
    static class Purchase {
        @Id
        String id;

        transient Runnable afterInsert;

        /** Hibernate calls this while it commits, after all of Spring's callbacks for the commit. */
        @PostPersist
        void inserted() {
            afterInsert.run();
        }
    }

    @EnableAutoConfiguration
    static class Shop {}

    @Test
    void aSendFromTheFlushAtTheCommitStillFollowsTheTransaction() {
        var context = apps.start("pocketmq.in-memory=true spring.datasource.hikari.maximum-pool-size=1", Shop.class);
        PocketTemplate template = context.getBean(PocketTemplate.class);
        EntityManager entities = context.getBean(EntityManager.class);
        Consumer<List<String>> buy = ids -> context.getBean(TransactionTemplate.class)
                .executeWithoutResult(status -> ids.forEach(id -> {
                    Purchase purchase = new Purchase();
                    purchase.id = id;
                    purchase.afterInsert = () -> template.send("events", "key", id);
                    entities.persist(purchase);
                }));

        buy.accept(List.of("tea"));
        assertThatThrownBy(() -> buy.accept(List.of("coffee", "tea"))).isInstanceOf(DataAccessException.class);

        PocketMQ mq = context.getBean(PocketMQ.class);
        await().until(() -> mq.admin().transactions().isEmpty());
        assertThat(Apps.bodies(mq, "events")).containsExactly("tea");
    }

    /** Has the connection whose commit can be made to fail. */
    static class Faulty {
        @Bean
        static DataSource database() {
            return DatabaseTransactionTest.Shop.database("jdbc:h2:mem:" + UUID.randomUUID() + ";DB_CLOSE_DELAY=-1");
        }

        /** Sends before the table has been looked for, and then gives up. */
        @Bean
        InitializingBean seed(EntityManager entities, TransactionTemplate transaction, PocketTemplate template) {
            return () -> transaction.executeWithoutResult(status -> {
                entities.persist(purchase("seed"));
                entities.flush();
                template.send("events", "seed");
                status.setRollbackOnly();
            });
        }
    }

    private static Purchase purchase(String id) {
        Purchase purchase = new Purchase();
        purchase.id = id;
        purchase.afterInsert = () -> {};
        return purchase;
    }

    @Test
    void anEarlySendALostAnswerAndALateSendAllLeaveRowsAndEventsInStep() {
        var context = apps.start("pocketmq.in-memory=true", Shop.class, Faulty.class);
        PocketTemplate template = context.getBean(PocketTemplate.class);
        EntityManager entities = context.getBean(EntityManager.class);
        TransactionTemplate transaction = context.getBean(TransactionTemplate.class);
        PocketMQ mq = context.getBean(PocketMQ.class);

        assertThatThrownBy(() -> transaction.executeWithoutResult(status -> {
                    entities.persist(purchase("answer lost"));
                    template.send("events", "answer lost");
                    DatabaseTransactionTest.FAULT.set(real -> {
                        real.commit();
                        throw new SQLException("The connection broke");
                    });
                }))
                .hasRootCauseMessage("The connection broke");
        transaction.executeWithoutResult(status -> {
            entities.persist(purchase("late"));
            TransactionSynchronizationManager.registerSynchronization(new TransactionSynchronization() {
                @Override
                public void afterCommit() {
                    template.send("events", "late");
                }
            });
        });

        await().until(() -> mq.admin().transactions().isEmpty());
        assertThat(Apps.bodies(mq, "events")).containsExactlyInAnyOrder("answer lost", "late");
        assertThat(context.getBean(JdbcTemplate.class).queryForList("SELECT id FROM purchase", String.class))
                .containsExactlyInAnyOrder("answer lost", "late");
    }
}
