package io.pocketmq.brokers;

import io.pocketmq.consumer.Delivery;
import io.pocketmq.consumer.Ordering;
import io.pocketmq.spring.PocketListener;
import io.pocketmq.spring.PocketMQAutoConfiguration;
import io.pocketmq.spring.PocketTemplate;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.CopyOnWriteArrayList;
import javax.sql.DataSource;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.autoconfigure.ImportAutoConfiguration;
import org.springframework.context.annotation.Bean;
import org.springframework.jdbc.datasource.DriverManagerDataSource;

/** A Spring Boot application that knows nothing of where it runs. */
@ImportAutoConfiguration(PocketMQAutoConfiguration.class)
final class SpringShop {
    record Order(String id) {}

    final List<String> shipped = new CopyOnWriteArrayList<>();

    @Autowired
    PocketTemplate template;

    @Bean
    static DataSource database() {
        return new DriverManagerDataSource("jdbc:h2:mem:" + UUID.randomUUID() + ";DB_CLOSE_DELAY=-1");
    }

    @PocketListener(
            group = "spring-billing",
            topic = "spring-orders",
            ordering = Ordering.KEY,
            retries = 3,
            retryDelay = "10ms")
    CompletionStage<?> bill(Order order, Delivery delivery) {
        template.send(
                "spring-invoices", order.id(), delivery.attempt() == 1 ? new Order("from a failed attempt") : order);
        return delivery.attempt() == 1
                ? CompletableFuture.failedFuture(new IllegalStateException("The first attempt fails"))
                : CompletableFuture.completedFuture(order);
    }

    @PocketListener(group = "spring-shipping", topic = "spring-invoices")
    void ship(List<Order> orders) {
        orders.forEach(order -> shipped.add(order.id()));
    }
}
