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
import java.util.List;
import java.util.function.Consumer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.dao.DataAccessException;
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
}
