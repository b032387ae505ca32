package io.pocketmq.spring;

import io.pocketmq.Broker;
import org.springframework.boot.autoconfigure.condition.ConditionalOnBean;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingBean;
import org.springframework.context.ApplicationContext;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.context.annotation.Lazy;

/**
 * Adds listeners and the template to whichever broker there is. An application that uses neither is left as it was: no table, no
 * thread, and no bean name that it might have used itself.
 */
@Configuration(proxyBeanMethods = false)
@ConditionalOnBean(Broker.class)
final class MessagingConfiguration {
    @Bean("io.pocketmq.spring.messagingSupport")
    MessagingSupport support(ApplicationContext context) {
        return new MessagingSupport(new Payloads(context), new Tracing(context), new ListenerScope());
    }

    @Bean("io.pocketmq.spring.listeners")
    ListenerContainer listeners(ConfigurableApplicationContext context, MessagingSupport support) {
        return new ListenerContainer(context, support);
    }

    @Bean("io.pocketmq.spring.transactions")
    TransactionLifecycle transactions(ApplicationContext context) {
        return new TransactionLifecycle(context);
    }

    @Bean("io.pocketmq.spring.template")
    @Lazy
    @ConditionalOnMissingBean
    PocketTemplate template(Broker broker, MessagingSupport support, TransactionLifecycle transactions) {
        transactions.expectSends();
        return new RoutingTemplate(broker, support, transactions);
    }
}
