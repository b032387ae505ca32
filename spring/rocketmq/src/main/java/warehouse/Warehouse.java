package warehouse;

import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicBoolean;
import org.apache.rocketmq.spring.annotation.ConsumeMode;
import org.apache.rocketmq.spring.annotation.RocketMQMessageListener;
import org.apache.rocketmq.spring.annotation.RocketMQTransactionListener;
import org.apache.rocketmq.spring.annotation.SelectorType;
import org.apache.rocketmq.spring.core.RocketMQListener;
import org.apache.rocketmq.spring.core.RocketMQLocalTransactionListener;
import org.apache.rocketmq.spring.core.RocketMQLocalTransactionState;
import org.apache.rocketmq.spring.core.RocketMQReplyListener;
import org.apache.rocketmq.spring.core.RocketMQTemplate;
import org.springframework.beans.factory.InitializingBean;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.context.annotation.Bean;
import org.springframework.messaging.Message;
import org.springframework.stereotype.Component;

/** An ordinary rocketmq-spring application, which knows nothing of PocketMQ. */
@SpringBootApplication
public class Warehouse {
    public record Step(String order, int number) {}

    /** What the listeners have done. */
    @Component
    public static class Journal {
        public final List<Step> steps = new CopyOnWriteArrayList<>();
        public final List<String> shipped = new CopyOnWriteArrayList<>();
    }

    @Component
    @RocketMQMessageListener(
            topic = "steps",
            consumerGroup = "picking",
            consumeMode = ConsumeMode.ORDERLY,
            selectorExpression = "pick")
    static class Picking implements RocketMQListener<Step> {
        private final Journal journal;

        Picking(Journal journal) {
            this.journal = journal;
        }

        @Override
        public void onMessage(Step step) {
            journal.steps.add(step);
        }
    }

    @Component
    @RocketMQMessageListener(
            topic = "parcels",
            consumerGroup = "shipping",
            selectorType = SelectorType.SQL92,
            selectorExpression = "weight IS NULL OR weight < 30")
    static class Shipping implements RocketMQListener<String> {
        private final Journal journal;
        private final AtomicBoolean courierIsBack = new AtomicBoolean();

        Shipping(Journal journal) {
            this.journal = journal;
        }

        @Override
        public void onMessage(String parcel) {
            if (parcel.equals("urgent") && !courierIsBack.getAndSet(true)) {
                throw new IllegalStateException("The courier is away");
            }
            journal.shipped.add(parcel);
        }
    }

    @Component
    @RocketMQMessageListener(topic = "stock", consumerGroup = "counting")
    static class Counting implements RocketMQReplyListener<String, String> {
        @Override
        public String onMessage(String item) {
            return item + ": 12";
        }
    }

    @SuppressWarnings("rawtypes") // The interface has them.
    @RocketMQTransactionListener
    static class Payments implements RocketMQLocalTransactionListener {
        @Override
        public RocketMQLocalTransactionState executeLocalTransaction(Message message, Object outcome) {
            return (RocketMQLocalTransactionState) outcome;
        }

        @Override
        public RocketMQLocalTransactionState checkLocalTransaction(Message message) {
            return RocketMQLocalTransactionState.COMMIT;
        }
    }

    /** Sends while the application is still starting. */
    @Bean
    InitializingBean opening(RocketMQTemplate template) {
        return () -> template.syncSend("parcels", "opening gift");
    }
}
