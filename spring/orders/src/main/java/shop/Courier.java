package shop;

import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.stereotype.Component;

/** Stands for another company's service, which is sometimes down. */
@Component
class Courier {
    private static final Logger LOG = LoggerFactory.getLogger(Courier.class);

    void collect(Order order) {
        LOG.info("The courier collects order {}", order.id());
    }
}
