package shop;

import io.pocketmq.consumer.Ordering;
import io.pocketmq.spring.PocketListener;
import io.pocketmq.spring.PocketTemplate;
import java.time.Duration;
import java.util.UUID;
import org.springframework.stereotype.Service;
import org.springframework.transaction.annotation.Transactional;
import shop.Order.Status;

@Service
class Checkout {
    private final OrderTable orders;
    private final Courier courier;
    private final PocketTemplate template;

    Checkout(OrderTable orders, Courier courier, PocketTemplate template) {
        this.orders = orders;
        this.courier = courier;
        this.template = template;
    }

    @Transactional
    Order place(String item) {
        Order order = new Order(UUID.randomUUID().toString(), item, Status.PLACED);
        orders.save(order);
        template.schedule("timeouts", order.id(), order.id(), Duration.ofMinutes(30));
        return order;
    }

    @Transactional
    boolean pay(String id) {
        if (!orders.move(id, Status.PLACED, Status.PAID)) {
            return false;
        }
        template.cancelByKey("timeouts", id);
        template.send("orders", id, orders.find(id).orElseThrow());
        return true;
    }

    @PocketListener(group = "expiry", topic = "timeouts")
    void expire(String id) {
        orders.move(id, Status.PLACED, Status.EXPIRED);
    }

    @PocketListener(group = "shipping", topic = "orders", ordering = Ordering.KEY, retries = 5, retryDelay = "1m")
    @Transactional
    void ship(Order order) {
        if (orders.move(order.id(), Status.PAID, Status.SHIPPED)) {
            courier.collect(order);
            template.send("shipments", order.id(), order.item());
        }
    }
}
