"""AutoQuantifier against QuaPy: on our own draws (`jobs`), and on a published benchmark."""
