package io.pocketmq.internal.engine;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

class PreloaderTest {
    /** The preloader itself says nothing of a class that has been renamed. */
    @Test
    void everyClassThatItNamesExists() {
        assertThat(Preloader.ROOTS)
                .isNotEmpty()
                .allSatisfy(name -> assertThat(Preloader.root(name)).isNotNull());
    }
}
