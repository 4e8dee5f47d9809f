"""Running the planner's seeds as Ray Tune trials."""
